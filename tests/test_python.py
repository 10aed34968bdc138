"""A classifier among scikit-learn, pandas, multiprocessing and the hub."""

import hashlib
import os
import pickle
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing import get_context

import numpy as np
import pandas
from conftest import RELEASED

import hedgerow

BUNDLE, TEXTS = RELEASED / "format-1", ["a terrible film", "a lovely film", "an awful story"]


def test_predict_proba_has_a_column_for_each_class_and_takes_a_series():
    classifier = hedgerow.load(BUNDLE)
    scores = classifier.predict_proba(pandas.Series(TEXTS, index=[7, 3, 3], dtype="string"))
    assert classifier.classes_[scores.argmax(1)].tolist() == ["bad", "good", "bad"]
    np.testing.assert_allclose(scores, [list(one.scores.values()) for one in classifier.predict(TEXTS)])
    assert classifier.predict_proba([]).shape == (0, 2)


def test_a_pickled_classifier_needs_no_folder_and_keeps_its_settings(tmp_path):
    folder = shutil.copytree(BUNDLE, tmp_path / "bundle")
    (folder / "settings.json").write_text('{"substitutions": {"lovely": "awful"}}')
    classifier = hedgerow.load(folder).loaded()
    shutil.rmtree(folder)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert pool.submit(classifier.predict, TEXTS).result() == classifier.predict(TEXTS)
    labels = [
        pickle.loads(pickle.dumps(own)).predict(TEXTS)[1].label for own in (classifier, hedgerow.load(BUNDLE))
    ]
    assert labels == ["bad", "good"]


class Hub(BaseHTTPRequestHandler):
    """It has one repository, team/filter."""

    def do_HEAD(self):
        self.server.asked.append(self.path)
        file = BUNDLE / self.path.rpartition("/")[2]
        found = self.path.startswith("/team/filter/resolve/") and file.is_file()
        content = file.read_bytes() if found else b""
        self.send_response(200 if found else 404)
        self.send_header("x-repo-commit", "a" * 40)
        self.send_header("etag", hashlib.sha1(content).hexdigest())
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


def test_load_takes_a_hub_repository_but_not_for_a_slip_in_a_local_path(tmp_path):
    (tmp_path / "models").mkdir()
    code = """import hedgerow
print(hedgerow.load("team/filter").predict(["a terrible film"])[0].label)
for name in ("team/other", "models/filter"):
    try:
        hedgerow.load(name)
    except hedgerow.UserError as error:
        print(error)"""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.asked = []
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        here = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HUB_CACHE": str(tmp_path / "cache")}
        environment = {**os.environ, **here, "HF_HUB_OFFLINE": "0", "NO_PROXY": "127.0.0.1"}
        said = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True)
        hub.shutdown()
    assert said.splitlines()[0] == "bad" and said.count("is not a bundle") == 2
    assert not [path for path in hub.asked if "models/" in path or "README" in path]
