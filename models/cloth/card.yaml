format_version: 1
skill: cloth
classes: [S1, S2, S3, S4, S5, S6, S7, S8, S9, S10, unknown]
input: uint8 RGB, (1, 128, 160, 3), unstretched
backbone: timm/mobilenetv4_conv_small.e2400_r224_in1k
look_weights: [0.338, 0.837]
training:
  start: perception cloth train FIRST_28_SHARDS --out MODEL --from-imagenet --steps 1000000 --minutes 20 --batch 48
  start_steps: 2860
  command: >-
    torchrun --nproc-per-node 2 -m -- perception cloth train DATA --out DIR --start MODEL --steps 1000000 --minutes 56
    --batch 48 --learning-rate 0.0015 --seed 1
  steps: 7020
  batch: 48
  teacher_steps: 0
  hardware: one CPU core for the start, then two
data:
  source: simulated only
  command: perception cloth render --out DATA --shards 68 --frames 1200 --draft --appearance ../shared/data/appearance
  differences: >-
    The first 37 shards count a cloth within 1 cm of the table as touching it, hold fewer poses of each cloth, and
    seldom show both hands at the corners of a resting cloth.
  appearance: Open Images photos (CC BY 2.0); textures under CC0, MIT and Apache-2.0
  frames: 79200
  held_out_frames: 2400
scores:
  held_out_accuracy: 0.876
  real_accuracy: 0.886
  real_robot_accuracy: 0.89
  real_robot_mean_over_states: 0.5
licence: Apache-2.0
