from tests.service.harness import PATIENCE, serving
from tests.workflows.models import CHECKS, archive, model


def test_a_profile_is_learnt_and_then_tells_two_models_apart(tmp_path):
    files = {"archive": archive(0), "sound": model("sound"), "noisy": model("noisy")}
    for name, dataset in files.items():
        dataset.to_netcdf(tmp_path / f"{name}.nc")
    with serving(tmp_path / "service") as service:
        ids = {name: service.upload(tmp_path / f"{name}.nc") for name in files}
        made = service.post("/v1/profiles", 202, dataset=ids["archive"], options=CHECKS)["id"]
        assert service.get(f"/v1/profiles/{made}", wait=PATIENCE)["summary"]["times"] == 8
        assert service.get("/v1/audits")["items"] == []
        content = service.get(f"/v1/profiles/{made}/profile.json")
        terms = {
            "profile": service.post("/v1/profiles", 202, content=content)["id"],
            "options": CHECKS,
        }

        batch = service.post("/v1/batches", 202, forecasts=[ids["sound"]], **terms)["id"]
        models = [
            {"name": "<b>sound", "batch": batch},
            {"name": "noisy", "forecasts": [ids["noisy"]]},
        ]
        path = (
            "/v1/comparisons/" + service.post("/v1/comparisons", 202, models=models, **terms)["id"]
        )
        assert service.get(path, wait=PATIENCE)["status"] == "finished"
        report = service.get(f"{path}/report")
        assert report["recommended"] == "<b>sound"
        assert any(row["yardstick"] for row in report["differences"])
        assert "Recommended: &lt;b&gt;sound" in service.http.get(f"{path}/report.html").text
        assert service.get(f"/v1/batches/{batch}/report")["models"][0]["results"]

        schedule = {"model": "m", "cron": "0 0 1 1 *", "forecast": "/nowhere/*.nc"}
        service.post("/v1/schedules", 404, profile="unknown", **schedule)
        service.call("DELETE", f"/v1/profiles/{made}", 204)
        service.post("/v1/audits", 404, forecast=ids["sound"], profile=made)
