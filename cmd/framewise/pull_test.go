package main

import (
	"os/exec"
	"strings"
	"testing"

	"framewise/bench"
	"framewise/internal/testhub"
	"framewise/internal/testmodel"
)

func useHub(t *testing.T) *testhub.Hub {
	hub := testhub.New(t)
	for name, value := range map[string]string{"HF_ENDPOINT": hub.URL, "HF_HOME": t.TempDir(), "HF_HUB_CACHE": t.TempDir(), "HF_HUB_OFFLINE": "0", "HF_TOKEN": "test"} {
		t.Setenv(name, value)
	}
	return hub
}

func TestPulledBenchmarksRun(t *testing.T) {
	w, hub := newBenchWorkspace(t), useHub(t)
	// Each script turns a benchmark's folder into what its authors upload.
	shipped := map[string]string{
		"vrbench":        "mkdir v001_360p_zips; seq 40000 > v001_360p/filler; zip -qrm0 -s 64k v001_360p_zips/v001_360p.zip v001_360p",
		"omnicompass":    "mkdir shards; for kind in videos references; do tar --remove-files -cf shards/$kind-000.tar $kind; done",
		"video-mme":      "zip -qm videos_chunked_01.zip data/y.mkv; zip -qrm videos_chunked_02.zip data; zip -qrm subtitle.zip subtitle",
		"longvideobench": "tar --remove-files -c videos | split -b 3000 - videos.tar.part.; tar --remove-files -cf subtitles.tar subtitles",
		"v-star":         "zip -qrm videos.zip videos",
		"daily-omni":     "tar --remove-files -cf Videos.tar Videos",
		"omnivideobench": "",
		"charades-sta":   "zip -qrm Charades_v1_480.zip Charades_v1_480",
	}
	for _, name := range bench.Names() {
		testhub.Pack(t, name, shipped[name])
		dir := "pulled/" + name
		if repository := bench.Sources()[name].Repository; repository != "" {
			hub.Add("datasets/"+repository, testhub.Files(t, name))
			w.expect(0, "pull "+name+" --out "+dir)
		} else {
			dir = name
			w.expect(exitError, "pull "+name, "https://", "pull "+name+" --unpack")
			w.expect(0, "pull "+name+" --unpack")
		}
		line, ok := strings.CutPrefix(w.stdout, "framewise run "+name+" --data "+dir+" --model MODEL")
		if !ok {
			t.Fatalf("printed %q", w.stdout)
		}
		if name == "daily-omni" || name == "omnivideobench" {
			line += " --video-only"
		}
		w.expect(0, "run "+name+" --data "+dir+" --model model --dry-run --frames 2"+line)
	}
	for _, line := range []string{"pull vrbnch", "pull a/b --out x", "pull vrbench --no-weights"} {
		w.expect(exitUsage, line)
	}
}

func TestPullModels(t *testing.T) {
	w, hub := newWorkspace(t), useHub(t)
	if err := testmodel.Write("base", "llama"); err != nil {
		t.Fatal(err)
	}
	base := testhub.Files(t, "base")
	hub.Add("owner/base", base)
	hub.Add("owner/lora", map[string]string{"adapter_config.json": `{"base_model_name_or_path":"owner/base"}`, "adapter_model.safetensors": "x"})
	for _, kind := range []string{"whisper", "bert"} {
		hub.Add("owner/"+kind, map[string]string{"config.json": `{"model_type":"` + kind + `"}`, "model.safetensors": base["model.safetensors"]})
	}
	w.expect(0, "pull owner/lora")
	w.expect(0, "pull owner/whisper")
	w.expect(exitError, "pull owner/bert", "not one that Framewise runs")
	w.expect(0, "pull owner/bert --no-weights")
	if len(hub.Requests("owner/bert*safetensors")) > 0 {
		t.Error("weights that nothing can use were downloaded")
	}
	t.Setenv("HF_HUB_OFFLINE", "1")
	for _, name := range []string{"base", "whisper"} {
		if w.expect(0, "pull owner/"+name); w.read(strings.TrimSpace(w.stdout)+"/model.safetensors") != base["model.safetensors"] {
			t.Errorf("%s lacks its weights", name)
		}
	}
}

func TestShellWord(t *testing.T) {
	for _, path := range []string{"data/x", "my data", "it's", "$HOME", "~", "a*", "a\nb"} {
		if got, err := exec.Command("sh", "-c", "printf %s "+shellWord(path)).Output(); string(got) != path {
			t.Errorf("%q reaches the program as %q (%v)", path, got, err)
		}
	}
}
