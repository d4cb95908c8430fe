package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestBashCompletion(t *testing.T) {
	w := newWorkspace(t)
	w.write("videos.jsonl", "")
	w.expect(0, "completion bash")
	program, _ := os.Executable()
	// The words are as bash splits them.
	for line, want := range map[string]string{
		"pu":                           "pull",
		"dec":                          "",
		"run q.jsonl --dry":            "--dry-run",
		"run --json vi":                "video-mme videos.jsonl",
		"run --out run vr":             "vrbench",
		"run x --thinking o":           "on off",
		"run x --thinking = of":        "off",
		"run x --thinking =":           "auto on off",
		"run x --track ''":             "VL AV",
		"run x --track = VL --max-tok": "--max-tokens",
		"profile a --no-":              "--no-cold",
		"completion ''":                "bash zsh fish",
		"run --help --ver":             "--version",
	} {
		script := w.stdout + `COMP_WORDS=("$0" ` + line + `); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _framewise "$0" "${COMP_WORDS[-1]}"; echo "${COMPREPLY[*]}"`
		if got, err := exec.Command("bash", "-c", script, program).Output(); strings.TrimSpace(string(got)) != want {
			t.Errorf("%s: got %q (%v), want %q", line, got, err, want)
		}
	}
}
