# The set-up of Sax and Moore. Add --corpus and --out; --eta 0.03 turns their loss on, and --fold once their examples.
# The paper gives the window, NCE, alpha and the steps. The rest is that of TensorFlow's basic word2vec example.
window: 1
objective: nce
steps: 100000
width: 128
vocabulary: 50000
min_count: 1
subsample: 0
negatives: 64
noise_power: 1
batch_size: 128
optimizer: sgd
learning_rate: 0.0078125  # 1 on the mean loss of 128 predictions
eta: 0
decay: false
initial_scale: 1
zero_biases: true
normalise: false
examples: {count: 128, fold_after: 10000}
