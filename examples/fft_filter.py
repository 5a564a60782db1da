"""Cleaning a recording: fill its dropouts, notch out the mains hum, and find the tones."""

import gpuarr as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import default_rng

rate = 1000
rng = default_rng(2)
t = np.arange(0, 4, 1 / rate)
clean = np.sin(2 * np.pi * 7 * t) + 0.5 * np.cos(2 * np.pi * 23 * t)
recording = clean + 0.8 * np.sin(2 * np.pi * 50 * t) + rng.normal(0, 0.5, t.size)
recording[rng.choice(t.size, 40, replace=False)] = np.nan

lost = np.isnan(recording)
recording -= np.nanmean(recording)
recording[lost] = np.interp(t[lost], t[~lost], recording[~lost])

spectrum = np.fft.rfft(recording)
frequency = np.fft.rfftfreq(t.size, d=1 / rate)
spectrum[(np.abs(frequency - 50) < 1) | (frequency > 80)] = 0
filtered = np.fft.irfft(spectrum, n=t.size)

taps = np.sinc(2 * 35 / rate * np.arange(-50, 51)) * np.hamming(101)
taps /= taps.sum()
smoothed = np.convolve(recording, taps, mode="same")

frames = sliding_window_view(filtered, 1000)[::500] * np.hanning(1000)
power = np.mean(np.abs(np.fft.rfft(frames, axis=-1)) ** 2, axis=0)
peaks = np.where((power[1:-1] > power[:-2]) & (power[1:-1] > power[2:]))[0] + 1
tones = np.sort(peaks[np.argsort(power[peaks])[::-1][:2]])
crossings = np.flatnonzero(np.diff(np.sign(filtered)))

for name, signal in [("raw", recording), ("FFT", filtered), ("FIR", smoothed)]:
    decibels = 10 * np.log10(np.var(clean) / np.var(signal - clean))
    print(f"{name}: {decibels:5.2f} dB, correlation {np.corrcoef(signal, clean)[0, 1]:.4f}")
print(f"tones at {tones} Hz, {crossings.size} zero crossings")
