"""A two-layer network that learns three spirals, by minibatch gradient descent with momentum."""

import gpuarr as np
from numpy.random import default_rng

classes, per_class, hidden, batch_size = 3, 100, 32, 50
rng = default_rng(3)

labels = np.repeat(np.arange(classes), per_class)
radius = np.tile(np.linspace(0.05, 1, per_class), classes)
angle = 4 * radius + 2 * np.pi * labels / classes + rng.normal(0, 0.2, labels.size)
points = np.column_stack([radius * np.sin(angle), radius * np.cos(angle)])
points = (points - points.mean(axis=0)) / points.std(axis=0)

w1 = np.array(rng.normal(0, 1, (2, hidden)))
w2 = np.array(rng.normal(0, hidden**-0.5, (hidden, classes)))
b1, b2 = np.zeros(hidden), np.zeros(classes)
parameters = [w1, b1, w2, b2]
velocities = [np.zeros_like(parameter) for parameter in parameters]


def forward(x):
    activations = np.maximum(0, x @ w1 + b1)
    scores = activations.dot(w2) + b2
    odds = np.exp(scores - np.max(scores, axis=1, keepdims=True))
    return activations, odds / odds.sum(axis=1, keepdims=True)


losses = []
for _ in range(25):
    for batch in np.split(np.array(rng.permutation(len(points))), len(points) // batch_size):
        x, y = points[batch], labels[batch]
        activations, error = forward(x)
        losses.append(-np.log(error[range(batch_size), y]).mean())
        error[np.arange(batch_size), y] -= 1
        error /= batch_size
        hidden_error = error @ w2.T
        hidden_error[activations <= 0] = 0
        gradients = [x.T @ hidden_error, hidden_error.sum(0), activations.T @ error, error.sum(0)]
        for parameter, velocity, gradient in zip(parameters, velocities, gradients):
            velocity *= 0.9
            velocity -= 0.1 * np.clip(gradient, -1, 1)
            parameter += velocity

predicted = forward(points)[1].argmax(axis=1)
confusion = np.eye(classes, dtype=int)[labels].T @ np.eye(classes, dtype=int)[predicted]
print(f"loss {np.mean(losses[:6]):.4f} in the first epoch, {np.mean(losses[-6:]):.4f} in the last")
print(f"accuracy {np.mean(predicted == labels):.1%}")
print(confusion)
