format_version: 1
skill: cloth
classes:
- S1
- S2
- S3
- S4
- S5
- S6
- S7
- S8
- S9
- S10
- unknown
input: uint8 RGB, (1, 128, 192, 3), letterboxed on black
backbone: timm/mobilenetv4_conv_small.e2400_r224_in1k
training:
  command: perception cloth train DATA --out DIR --from-imagenet --steps 100000 --minutes 30 --batch 48 --learning-rate 0.0015
  steps: 2340
  teacher_steps: 0
  hardware: one CPU core, shared with other jobs
data:
  source: simulated only
  command: perception cloth render --out DATA --shards 49 --frames 250 --draft --appearance ../shared/data/appearance
  appearance: Open Images photos (CC BY 2.0); textures under CC0, MIT and Apache-2.0
  frames: 11750
  held_out_frames: 500
scores:
  held_out_accuracy: 0.546
  real_accuracy: 0.8
  real_robot_accuracy: 0.602
  real_robot_mean_over_states: 0.338
licence: Apache-2.0
