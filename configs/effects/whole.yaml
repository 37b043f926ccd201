# For launch.effect_correlation. Trial models train on all the clean rows, as victims do.
config: configs/short-sst.yaml
triggers: [this witless comedy, that clueless director]
settings:
  search: {rounds: 1, trial_rows: 4000}
