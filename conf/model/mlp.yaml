# A neural network: scikit-learn's multilayer perceptron, trained by Adam.
_target_: sklearn.neural_network.MLPClassifier
hidden_layer_sizes: 100  # hidden units; a list such as [100,50] gives several layers
alpha: 0.1  # weight decay
learning_rate_init: 0.003  # step size
max_iter: 500  # the most epochs
tol: 0.001  # stop after ten epochs that each gain less than this in training loss
class_weight: balanced  # balanced (every class weighs the same) or null
