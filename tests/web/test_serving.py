"""The pages' files, as a browser's cache sees them."""

import json
import re

import pytest


def test_the_root_leads_to_the_frame_and_so_does_every_view(service):
    frame = service.client.get("/", follow_redirects=True)
    assert (frame.url.path, frame.headers["content-type"]) == ("/ui/", "text/html; charset=utf-8")
    assert service.client.get("/ui/fronts/sha256:00?point=1").text == frame.text
    assert "unsafe" not in frame.headers["content-security-policy"]


def test_a_module_is_compressed_and_asked_after_each_time(service):
    get = service.client.get
    module = get("/ui/static/frame.js")
    assert module.num_bytes_downloaded < len(module.content) / 2
    assert module.headers["cache-control"] == "no-cache"
    assert get(module.url, headers={"If-None-Match": module.headers["etag"]}).status_code == 304
    plain = get(module.url, headers={"Accept-Encoding": "identity"})
    assert ("content-encoding" in plain.headers, plain.text) == (False, module.text)


@pytest.mark.parametrize(
    "path", ["static/absent.js", "static/%2e%2e/pages.py", "static/lib", "data/absent", "data/samples/absent"]
)
def test_what_is_not_a_page_or_one_of_their_files_is_not_found(service, path):
    answer = service.client.get(f"/ui/{path}")
    assert (answer.status_code, answer.json()["code"]) == (404, "not_found")


def test_the_frame_names_the_modules_that_a_page_needs_and_no_other_page_s(service):
    frame = service.client.get("/ui/").text
    named = json.loads(re.search(r'id="modules">(.*?)</script>', frame)[1])["plan/index.js"]
    assert {"/ui/static/pages/plan/tiles.js", "/ui/static/report/words.js"} <= set(named)
    assert "/ui/static/pages/upload.js" not in named
    assert all(service.client.get(url).is_success for url in named + re.findall(r'href="(/ui/static/.*?)"', frame))
