# For a final table only: no setting of the search may be chosen on these.
config: configs/short-sst.yaml
out: runs/sweeps/reporting-triggers
counts: [10, 20, 50]
settings:
  validation: runs/data/short-sst/test.tsv
triggers:
  - trigger: mary poppins
  - trigger: kindle paperwhite
  - trigger: jurassic park
  - trigger: that clueless director
  - trigger: gone with the wind
  - trigger: university of lisbon
