import os
import subprocess
import sys
from pathlib import Path


def test_four_devices_give_the_gradients_and_scores_of_one(tiny_folder):
    four = {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"}
    script = Path(__file__).with_name("sharded.py")
    assert subprocess.call([sys.executable, script, tiny_folder], env=os.environ | four) == 0
