"""Fitting a decay curve by Gauss-Newton, with outliers clipped and bootstrap error bars."""

import gpuarr as np
from numpy.random import default_rng

rng = default_rng(6)
t = np.concatenate([[0], np.logspace(-1, 1, 79)])
measured = 5 * np.exp(-t / 2.5) + 1 + rng.normal(0, 0.1, t.size)
measured[[7, 30, 55]] += [2.0, -1.5, 3.0]


def model(t, amplitude, lifetime, background):
    return amplitude * np.exp(-t / lifetime) + background


def fit(t, y):
    early = t < 3
    slope, intercept = np.polyfit(t[early], np.log(y[early] - y.min() + 0.1), 1)
    parameters = np.array([np.exp(intercept), -1 / slope, y.min()])
    for _ in range(8):
        amplitude, lifetime, _ = parameters
        decay = np.exp(-t / lifetime)
        jacobian = np.c_[decay, amplitude * t * decay / lifetime**2, np.ones_like(t)]
        parameters += np.linalg.lstsq(jacobian, y - model(t, *parameters), rcond=None)[0]
    return parameters, jacobian


residuals = measured - model(t, *fit(t, measured)[0])
deviations = np.abs(residuals - np.median(residuals))
good = deviations < 4 * 1.4826 * np.median(deviations)
best, jacobian = fit(t[good], measured[good])
residuals = (measured - model(t, *best))[good]
errors = np.sqrt(np.diag(np.linalg.inv(jacobian.T @ jacobian)) * residuals.var(ddof=3))

resampled = residuals[rng.integers(0, residuals.size, (2000, residuals.size))]
replicas = best + resampled @ np.linalg.pinv(jacobian).T
low, high = np.percentile(replicas, [2.5, 97.5], axis=0)
lifetimes = np.sort(replicas[:, 1])
above = 1 - lifetimes.searchsorted(2.5) / len(lifetimes)
quartiles = np.quantile(np.median(resampled, axis=1), [0.25, 0.75])

print("outliers:", np.nonzero(~good)[0].tolist())
for i, name in enumerate(["amplitude", "lifetime", "background"]):
    print(f"{name:10} {best[i]:.3f} +- {errors[i]:.3f}, 95% within [{low[i]:.3f}, {high[i]:.3f}]")
print(f"P(lifetime > 2.5) = {above:.3f}; the median residual's quartiles: {quartiles.round(4)}")
