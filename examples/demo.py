"""Trains a small convolutional network on scikit-learn's digits, then compiles it and calls the module."""

import importlib
import sys
from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import netc

SPEC = """
network Digits {
  input image: [8, 8, 1]

  features = image / 16
    -> conv(16, kernel=3, padding="same") -> relu -> maxpool(2)
    -> conv(32, kernel=3, padding="same") -> relu -> maxpool(2)
    -> flatten
  output digit: classes(10) = features -> dense(10) -> softmax

  loss cross_entropy(digit)
  train adam(rate=0.01, batch=32, epochs=20, schedule="cosine")
}
"""

digits = load_digits()
x, x_test, y, y_test = train_test_split(digits.images, digits.target, stratify=digits.target, random_state=0)

model = netc.loads(SPEC)
model.fit(x, y)
print(f"accuracy on {len(y_test)} held-out digits: {model.evaluate(x_test, y_test)['accuracy']:.1%}")

build = Path("build")
build.mkdir(exist_ok=True)
model.save(build / "digits.safetensors")
module = netc.compile(build / "digits.safetensors", inference=True)
(build / "digits_model.py").write_text(module, encoding="utf-8")

sys.path.insert(0, str(build))
standalone = importlib.import_module("digits_model").Digits()
print(f"build/digits_model.py needs only NumPy. It reads {standalone.predict(x_test[:10]).tolist()}")
print(f"                                  and the truth is {y_test[:10].tolist()}")
