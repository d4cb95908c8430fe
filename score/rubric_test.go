package score

import (
	"testing"

	"framewise/models"
)

func FuzzRubric(f *testing.F) {
	f.Add("<a>[8]</a> <b>7 out of 10</b>")
	f.Add("<think>3</think> **9/10**.")
	a, b := Mark{Tags: []string{"a"}, Weight: 0.5}, Mark{Tags: []string{"b"}, Weight: 0.5}
	f.Fuzz(func(t *testing.T, verdict string) {
		for _, rubric := range []Rubric{{Marks: []Mark{a, b}, Top: 10}, {Marks: []Mark{{Tags: a.Tags, Weight: 1}}, Top: 10}} {
			if value, _ := rubric.Read(models.Response{Text: verdict}); !(0 <= value && value <= 1) {
				t.Errorf("%q is marked %v", verdict, value)
			}
		}
	})
}
