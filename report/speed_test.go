package report

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"framewise/bench"
	"framewise/run"
)

func BenchmarkScoring100000(b *testing.B) {
	dir := b.TempDir()
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	var questions, videos, predictions []byte
	for i := range 100_000 {
		const text = `"question":"Why does the man leave the house?","answer":"B","options":{"A":"He is late","B":"He wanted revenge","C":"A fire","D":"A new job"}`
		questions = fmt.Appendf(questions, `{"id":"v%d_qa%d","video":"v%[1]d.mp4",%[3]s,"tags":{"type":"t%d"}}`+"\n", i/10, i%10, text, i%7)
		if i%10 == 0 {
			videos = fmt.Appendf(videos, `{"video_id":"v%d","video_summary":"A man leaves.","mcq":{`, i/10)
		}
		videos = fmt.Appendf(videos, `"qa%d":{%s,"reasoning_type":"t%d"}%s`, i%10, text, i%7, map[bool]string{false: ",", true: "}}\n"}[i%10 == 9])
		predictions = fmt.Appendf(predictions, `{"id":"v%d_qa%d","response":"%s<Answer> %c"}`+"\n", i/10, i%10, strings.Repeat("A man opens the door and looks around. ", 5), 'A'+i%4)
	}
	must(os.WriteFile(filepath.Join(dir, "p"), predictions, 0o600))
	for name, data := range map[string][]byte{"": questions, "vrbench": videos} {
		must(os.WriteFile(filepath.Join(dir, "q"), data, 0o600))
		out := filepath.Join(dir, "out"+name)
		b.Run("import/"+name, func(b *testing.B) {
			for b.Loop() {
				protocol, err := bench.Choose(name, nil)
				must(err)
				items, err := protocol.Load(filepath.Join(dir, "q"))
				must(err)
				replies, err := protocol.ReadPredictions(filepath.Join(dir, "p"), items)
				must(err)
				store, err := run.Open(out, "q", items, protocol.Settings)
				must(err)
				must(store.Import(replies))
				must(store.Close())
			}
		})
		b.Run("folder/"+name, func(b *testing.B) {
			for b.Loop() {
				results, err := run.Read(out, "")
				must(err)
				Summarize(results, false)
			}
		})
	}
}

// BenchmarkScoringGrounding has 34 copies of the generated OmniCompass replies, which makes 102,000.
func BenchmarkScoringGrounding(b *testing.B) {
	dir := b.TempDir()
	generate(b, dir)
	for _, name := range []string{"videos.jsonl", "questions.jsonl", "predictions.jsonl"} {
		var copies []byte
		for i := range 34 {
			copies = append(copies, strings.ReplaceAll(string(must(os.ReadFile(filepath.Join(dir, name)))), "oc_", fmt.Sprint(i, "_"))...)
		}
		must(0, os.WriteFile(filepath.Join(dir, name), copies, 0o600))
	}
	out := imported(b, "omnicompass", nil, dir, "predictions.jsonl", nil)
	for b.Loop() {
		Summarize(must(run.Read(out, "")), false)
	}
}

// BenchmarkComparingGrounding has 12 runs of the 3,000 generated OmniCompass replies, with all its metrics.
func BenchmarkComparingGrounding(b *testing.B) {
	dir := b.TempDir()
	generate(b, dir)
	runs := slices.Repeat([]*run.Results{must(run.Read(imported(b, "omnicompass", nil, dir, "predictions.jsonl", nil), ""))}, 12)
	for b.Loop() {
		must(Compare(make([]string, len(runs)), runs))
	}
}
