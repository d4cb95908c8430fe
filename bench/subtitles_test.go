package bench

import (
	"errors"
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

func TestNoTranscriptOfAVideoThatIsNotAskedAbout(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"v/a/x/1.mp4", "v/b/x/1.mp4", "said/b/x/1.srt", "flat/1.srt", "nested/english/1.srt"} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, nil, 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		root, video string
		found       bool
	}{{"said", "v/a/x/1.mp4", false}, {"said", "v/b/x/1.mp4", true}, {"flat", "v/a/x/1.mp4", true}, {"nested", "v/a/x/1.mp4", true}} {
		if files, err := FindTranscripts(c.root, []string{c.video}); err != nil || (files.Missing(c.video) == nil) != c.found {
			t.Errorf("%+v: %v, %v", c, err, files.Missing(c.video))
		}
	}
}
