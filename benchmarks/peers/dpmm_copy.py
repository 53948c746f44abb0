"""A synthetic copy of a binned table by dpmm. It runs in an environment that has dpmm and nothing of Stoa."""

import json
import sys

import pandas as pd
from dpmm.pipelines import AIMPipeline, MSTPipeline

method, source, sizes, epsilon, delta, out = sys.argv[1:]
table = pd.read_csv(source)
pipeline = {"MST": MSTPipeline, "AIM": AIMPipeline}[method](
    epsilon=float(epsilon), delta=float(delta), disable_processing=True, n_jobs=1
)
pipeline.fit(table, domain=json.loads(sizes))
pipeline.generate(len(table))[table.columns].to_csv(out, index=False)
