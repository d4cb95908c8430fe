package archive

import (
	"archive/zip"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestGroup(t *testing.T) {
	want := map[string][]string{
		"a/v.zip":    {"a/v.z01", "a/v.z99", "a/v.z100", "a/v.zip"},
		"videos.tar": {"videos.tar.part.az", "videos.tar.part.ba"},
		"n.zip":      {"n.zip.9", "n.zip.10"},
		"joined.tar": {"joined.tar"},
	}
	sizes := map[string]int64{"joined.tar.part.aa": 1, "joined.tar.gz": 1, "n.zip.md5": 1, "n.zip.part": 1, "q.json": 1}
	for _, paths := range want {
		for _, path := range paths {
			sizes[path] = 1
		}
	}
	got := map[string][]string{}
	for _, a := range Group(sizes) {
		for _, part := range a.Parts {
			got[a.Name] = append(got[a.Name], part.Path)
		}
		if err := a.CheckParts(); err != nil {
			t.Error(err)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// A member is whole or ends in an error, whatever the last volume holds.
func FuzzVolumes(f *testing.F) {
	var plain bytes.Buffer
	writer := zip.NewWriter(&plain)
	member, _ := writer.Create("a")
	_, _ = member.Write([]byte("content"))
	writer.Close()
	first, _, _ := bytes.Cut(plain.Bytes(), entrySignature[:])
	last := plain.Bytes()[len(first):]
	end := last[len(last)-22:]
	end[4], end[6], end[16] = 1, 1, 0 // the directory starts the second volume
	f.Add(last)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, volume []byte) {
		for name, content := range map[string][]byte{"v.z01": first, "v.zip": volume} {
			if err := os.WriteFile(filepath.Join(dir, name), content, 0o666); err != nil {
				t.Fatal(err)
			}
		}
		a := Archive{"v.zip", []Part{{"v.z01", int64(len(first))}, {"v.zip", int64(len(volume))}}}
		var all []byte
		err := a.Walk(func(p Part) string { return filepath.Join(dir, p.Path) }, Mark{}, func(m Member, _ Mark) error {
			content, err := io.ReadAll(m.Content)
			if all = append(all, content...); err == nil && m.Type.IsRegular() && int64(len(content)) != m.Size {
				t.Errorf("%q has %d bytes of %d", m.Name, len(content), m.Size)
			}
			return err
		})
		if bytes.Equal(volume, last) && (err != nil || string(all) != "content") {
			t.Errorf("got %q, %v", all, err)
		}
	})
}
