package bench

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOtherJSONIsNoTranscript(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.json")
	for content, cause := range map[string]string{
		`{"cues":[{"start":0,"end":1,"text":"a"},{"start":null,"end":2,"text":"b"}]}`: "cue 2 lacks",
		`{"cues":[{"start":1,"end":2,"line":"b"}]}`:                                   "cue 1 lacks",
		`{"text":"a","segments":[{"start":0,"end":1,"text":"a"}]}`:                    `a transcript in JSON is {"cues"`,
	} {
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
		if cues, _, err := ReadTranscript(path); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: %v, %v", content, cues, err)
		}
	}
}
