//go:build !noserved

package main

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

func TestDescribeServedThenRun(t *testing.T) {
	w := newWorkspace(t)
	var asked atomic.Int32
	flags := servedFlags(t, &asked, func(request string) (int, string) {
		switch {
		case strings.Count(request, "data:image/jpeg") == 4:
			return http.StatusOK, completionOf(`"content":"Stripes slide."`)
		case strings.Contains(request, "Whole video: A pattern.") && strings.Contains(request, "Seen: Stripes slide."):
			return http.StatusOK, completionOf(`"content":"B"`)
		case strings.Contains(request, `"model":"writer"`) && strings.Contains(request, "Stripes slide."):
			return http.StatusOK, completionOf(`"content":"A pattern."`)
		}
		return http.StatusBadRequest, "not the request expected"
	})
	w.expect(0, "describe . --out d --summarizer openai:writer"+flags, "d/a.txt", "d/b.txt")
	w.expect(0, "run q.jsonl --descriptions d --out out"+flags, "66.7")
}
