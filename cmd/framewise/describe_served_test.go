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

func TestSummarizerKeepsItsOwnKey(t *testing.T) {
	w := newWorkspace(t)
	var asked atomic.Int32
	served := servedFlags(t, &asked, func(string) (int, string) { return http.StatusOK, completionOf(`"content":"Stripes."`) })
	_, address, _ := strings.Cut(served, "--base-url ")
	// It is the same server under another name.
	line := "describe a.mp4" + served + " --summarizer openai:writer --summarizer-base-url " + strings.Replace(address, "127.0.0.1", "localhost", 1)
	w.expect(exitUsage, line, "name the summarizer's key with --summarizer-key-env")
	t.Setenv("OTHER_KEY", "sk-wrong")
	w.expect(exitError, line+" --summarizer-key-env OTHER_KEY", "status 401", "that --summarizer-key-env names")
	w.expect(0, line+" --summarizer-key-env OPENAI_API_KEY", "Stripes.")
}
