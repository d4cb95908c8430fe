package page

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"framewise/bench"
	"framewise/run"
	"framewise/score"
)

type object = map[string]any

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(path string, data []byte) {
	must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	must(0, os.WriteFile(path, data, 0o600))
}

func writeLines(path string, rows ...object) {
	var data []byte
	for _, row := range rows {
		data = append(append(data, must(json.Marshal(row))...), '\n')
	}
	write(path, data)
}

// writeRun makes a run folder as docs/runs.md describes it. An item for which record gives nil is missing.
func writeRun(dir string, items []bench.Item, settings run.Settings, record func(i int, item bench.Item) object) string {
	all := run.Settings{"frames": "4"}
	maps.Copy(all, settings)
	store := must(run.Open(dir, "questions.jsonl", items, all))
	must(0, store.Import(nil))
	must(0, store.Close())
	var records []object
	for i, item := range items {
		if r := record(i, item); r != nil {
			r["id"], r["video"], r["stop"] = item.ID, item.Video, "finished"
			records = append(records, r)
		}
	}
	writeLines(filepath.Join(dir, "records.jsonl"), records...)
	return dir
}

func addJudge(dir, name string, judgements ...object) {
	var manifest object
	must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(dir, "manifest.json"))), &manifest))
	manifest["judge"] = object{"model": name, "settings": object{}}
	writeLines(filepath.Join(dir, "manifest.json"), manifest)
	writeLines(filepath.Join(dir, "judgements.jsonl"), judgements...)
}

func store(dir, folder, extension string, data []byte) (name string) {
	name = fmt.Sprintf("%s/%.12x.%s", folder, sha256.Sum256(data), extension)
	write(filepath.Join(dir, name), data)
	return name
}

// greySheet has five frames in three columns, of the greys 0, 50, 100, 150 and 200.
func greySheet() []byte {
	sheet := image.NewGray(image.Rect(0, 0, 3*32, 2*32))
	for i := range 5 {
		draw.Draw(sheet, image.Rect(0, 0, 32, 32).Add(image.Pt(i%3*32, i/3*32)), image.NewUniform(color.Gray{Y: uint8(50 * i)}), image.Point{}, draw.Src)
	}
	var data bytes.Buffer
	must(0, jpeg.Encode(&data, sheet, &jpeg.Options{Quality: 100}))
	return data.Bytes()
}

const (
	// hostile would run, or load something, if any of it were taken for markup.
	hostile = `</script><img src=x onerror="window.ran=1"><script>window.ran=1</script><!--`
	formula = `=1+1 <b onclick="window.ran=1">`
)

// twoRuns has twelve choices whose answer is A, on a video each, and then a span, two boxes and an open question.
// The first run has choices 0 to 5 right; the second has 0 to 3 and 6 to 9 right, and 11 unparsed.
func twoRuns(t testing.TB) (dirs []string) {
	var items []bench.Item
	for i := range 12 {
		items = append(items, bench.Item{
			ID: fmt.Sprint("c", i), Video: fmt.Sprint(i, ".mp4"), Task: bench.Choice, Question: fmt.Sprintf("Which van is number %d?", i),
			Options: []string{"red", hostile}, Answer: "A", Tags: map[string]string{"half": []string{"even", "odd"}[i%2]},
		})
	}
	items = append(items,
		bench.Item{ID: "span", Video: "0.mp4", Task: bench.Temporal, Question: "When?", Span: score.Span{20, 40}},
		bench.Item{ID: "boxes", Video: "0.mp4", Task: bench.Spatial, Question: "Where?", Span: score.Span{28, 72}, Boxes: []score.Box{{100, 200, 500, 700}, {0, 0, 500, 500}}},
		bench.Item{ID: hostile, Video: hostile + ".mp4", Task: bench.Open, Question: hostile, Answer: hostile, Tags: map[string]string{hostile: formula, "__proto__": "x"}})
	for r, name := range []string{"first", formula} {
		dir := filepath.Join(t.TempDir(), name)
		sheet, transcript := store(dir, "thumbnails", "jpg", greySheet()), store(dir, "texts", "txt", []byte("A transcript."))
		writeRun(dir, items, run.Settings{"timestamps": []string{"none", "text"}[r], "seed": hostile}, func(i int, item bench.Item) object {
			reply := map[string]string{"span": []string{"[20, 40]", "[50, 75]"}[r], "boxes": "[200, 200, 500, 700] [0, 0, 500, 500]", hostile: hostile}[item.ID]
			if i < 12 {
				reply = []string{"AAAAAABBBBBB", "AAAABBAAAAB?"}[r][i : i+1]
			}
			return object{
				"response": reply, "reasoning": fmt.Sprintf("Thinking of %s in run %d.", item.ID, r),
				"prompt": []object{{"type": "clip"}, {"type": "shared", "file": transcript}, {"type": "text", "text": "Asked: " + item.Question}},
				"clip":   object{"duration": 100, "times": []int{10, 30, 50, 70, 90}, "size": []int{32, 32}, "source_size": []int{64, 32}, "thumbnails": sheet},
			}
		})
		addJudge(dir, "judge", object{"id": hostile, "response": "Close enough. <score>3</score>" + hostile})
		writeLines(filepath.Join(dir, "usage.jsonl"), object{
			"started": "2026-01-01T00:00:00Z", "device": hostile, "variants": 2, "answers": 30, "answering_ns": 6e9,
			"model": object{"vision_ns": 2e9, "pictures": 60, "gpu": object{"busy_share": 0.93, "peak_memory_bytes": 7e9}},
		})
		dirs = append(dirs, dir)
	}
	return dirs
}

func boardsOf(published []Published, dirs ...string) ([]*Board, error) {
	var names []string
	var runs []*run.Results
	for _, dir := range dirs {
		names, runs = append(names, filepath.Base(dir)), append(runs, must(run.Read(dir, "")))
	}
	return Boards(names, runs, published)
}

func writePage(t testing.TB, size int, dirs ...string) (path string, omissions []string) {
	var page bytes.Buffer
	omissions, path = must(WriteHTML(&page, must(boardsOf(nil, dirs...)), size)), filepath.Join(t.TempDir(), "report.html")
	write(path, page.Bytes())
	return path, omissions
}
