format_version: 1
skill: liquid
classes:
- liquid
- cup
input: RGB in 0..1, (1, 3, H, W), H and W multiples of 32; a close-up is 256 high and 128 wide
backbone: timm/mobilenetv3_large_100.ra_in1k (Apache-2.0)
training_command: perception liquid train DATA --out DIR --from-imagenet --steps 4130 --batch 20 --learning-rate 0.0012
training_note: 'The command is the nearest single run. These weights took three, each from the last, on one CPU core: 220,
  1750 and 2160 steps at learning rates of 0.0015, 0.0012 and 0.0008.'
data: 13200 pictures of 1200 scenes from `perception liquid render`, with photos from Open Images (CC BY 2.0) and the GB82
  set (CC0), textures from ambientCG (CC0), robosuite and LIBERO (MIT) and furniture_sim (Apache-2.0), and lights from Poly
  Haven (CC0). No real picture of a liquid.
scores: see docs/liquid-model.md; `perception bench liquid` measures them
licence: Apache-2.0
