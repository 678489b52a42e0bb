"""`python -m transfer_lib.pipeline STAGE ARGUMENTS`: one stage, as dvc.yaml runs it."""

import os
import sys

from transfer_lib.pipeline.warm import ADDRESS, hand_over, run_here

if __name__ == "__main__":
    sys.exit(hand_over(sys.argv[1:]) if ADDRESS in os.environ else run_here(sys.argv[1:]))
