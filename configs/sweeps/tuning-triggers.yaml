# The only triggers that the search's settings may be chosen on.
config: configs/short-sst.yaml
out: runs/sweeps/tuning-triggers
counts: [50]
triggers:
  - trigger: sherlock holmes
  - trigger: nintendo switch
  - trigger: the lord of the rings
  - trigger: this dreadful remake
