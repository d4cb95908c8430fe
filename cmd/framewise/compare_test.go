package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestCompareFolders(t *testing.T) {
	w := newWorkspace(t)
	// The frames are at 0.48 s and 1.48 s, so that only the first span has one.
	w.write("q.jsonl", strings.NewReplacer(`"id":"q1"`, `"id":"q1","span":[0,1]`, `"id":"q2"`, `"id":"q2","span":[0.5,1]`).Replace(questionRows))
	w.expect(0, runLine, "Evidence coverage: 50.0% (too few videos) of the 2 questions", "accuracy, seen    100.0", "accuracy, unseen    0.0")
	var predictions string
	for i, letter := range "BAB" {
		predictions += fmt.Sprintf(`{"id":"q%d","response":"%c"}`+"\n", i+1, letter)
	}
	w.write("p.jsonl", predictions)
	w.expect(0, "score q.jsonl --predictions p.jsonl --out elsewhere/out")
	w.expect(0, "compare out elsewhere/out", "elsewhere/out", "+33.3  too few videos", "50.0%")
	w.expect(0, "compare elsewhere/out out out --json", `"lost": [
        "q2"`)
	if m := w.result().Metrics["accuracy"]; int(m.Value) != -33 || m.N != 3 || m.Low != -100 || m.High != 100 {
		t.Errorf("%+v", m)
	}
	w.expect(exitUsage, "compare out", "two or more")
	w.expect(exitError, "compare out nowhere", "nowhere")
	w.expect(exitError, "compare out out --parser official", "no official parser")
}
