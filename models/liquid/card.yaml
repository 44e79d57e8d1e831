format_version: 1
skill: liquid
classes:
- liquid
- cup
input: RGB in 0..1, (1, 3, H, W), H and W multiples of 32; a close-up is 256 high and 128 wide
backbone: timm/mobilenetv3_large_100.ra_in1k (Apache-2.0)
training_command: perception liquid train DATA --out DIR --start MODEL --steps 6380 --batch 24 --learning-rate 0.0008 --seed
  1
training_note: MODEL is the model of release 0.1.0, which took 4130 steps of 20 from ImageNet on 1200 other scenes. These
  steps took 108 minutes of one CPU core, and the data was still being rendered during them.
data: 25915 pictures of 2090 scenes from `perception liquid render`, with photos from Open Images (CC BY 2.0) and the GB82
  set (CC0), textures from ambientCG (CC0), robosuite and LIBERO (MIT) and furniture_sim (Apache-2.0), and lights from Poly
  Haven (CC0). No real picture of a liquid.
scores: see docs/liquid-model.md; `perception bench liquid` measures them
licence: Apache-2.0
