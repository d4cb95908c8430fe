package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"framewise/internal/testenv"
)

// encodings are ffmpeg's options, by the name of the file that they make.
var encodings = map[string]string{
	"h264.mp4": "-c:v libx264 -g 12 -c:a aac", "fast.mp4": "-c:v libx264 -movflags +faststart -an", "h264.ts": "-c:v libx264 -c:a aac",
	"hevc.mkv": "-c:v libx265 -x265-params log-level=0 -an", "vp9.webm": "-c:v libvpx-vp9 -an", "mpeg4.avi": "-c:v mpeg4 -an", "sound.mp4": "-vn",
}

var healthyKinds = []string{"h264.mp4", "fast.mp4", "h264.ts", "hevc.mkv", "vp9.webm", "mpeg4.avi"}

// A damage makes a file that cannot be sampled out of one of the encodings.
type damage struct {
	source string
	make   func(path string, data []byte) error
}

func edited(source string, edit func([]byte) []byte) damage {
	return damage{source, func(path string, data []byte) error { return os.WriteFile(path, edit(bytes.Clone(data)), 0o644) }}
}

func (s *soak) damages() []damage {
	cut := func(data []byte) []byte { return data[:len(data)/4+s.random.IntN(len(data)/2)] }
	return []damage{
		{"h264.mp4", func(string, []byte) error { return nil }},
		{"h264.mp4", func(path string, _ []byte) error { return os.Mkdir(path, 0o755) }},
		{"h264.mp4", func(path string, _ []byte) error { return os.Symlink("nowhere", path) }},
		{"h264.mp4", func(path string, _ []byte) error { return syscall.Mkfifo(path, 0o644) }},
		edited("h264.mp4", func([]byte) []byte { return nil }),
		edited("h264.mp4", func([]byte) []byte { return []byte("<html>429 Too Many Requests</html>") }),
		edited("h264.mp4", func(data []byte) []byte { return make([]byte, len(data)) }),
		edited("sound.mp4", bytes.Clone),
		edited("h264.mp4", cut), edited("fast.mp4", cut), edited("hevc.mkv", cut), edited("vp9.webm", cut), edited("mpeg4.avi", cut),
		// Its index is whole, so it fails only in decoding.
		edited("fast.mp4", func(data []byte) []byte { clear(data[bytes.Index(data, []byte("mdat"))+4:]); return data }),
	}
}

// writeCorpus writes the videos, and one to three questions on each.
func (s *soak) writeCorpus(videos int) error {
	sources := map[string][]byte{}
	for name, options := range encodings {
		path := filepath.Join(s.dir, name)
		args := strings.Fields("-v error -f lavfi -i testsrc2=s=96x64:r=12:d=3 -f lavfi -i sine=d=3 -threads 1 " + options)
		output, err := exec.Command(testenv.Root(".deps", "bin", "ffmpeg"), append(args, path)...).CombinedOutput()
		if err == nil {
			sources[name], err = os.ReadFile(path)
		}
		if err != nil {
			return fmt.Errorf("making %s: %w: %s", name, err, output)
		}
	}
	s.healthy, s.damaged = map[string]string{}, map[string]string{}
	var questions bytes.Buffer
	damages := s.damages()
	for i, lot := range s.random.Perm(videos) {
		kind, group := edited(healthyKinds[lot%len(healthyKinds)], bytes.Clone), s.healthy
		if lot < videos/10 {
			kind, group = damages[lot%len(damages)], s.damaged
		}
		video := fmt.Sprintf("%05d-%s", i, kind.source)
		if err := kind.make(filepath.Join(s.dir, video), sources[kind.source]); err != nil {
			return err
		}
		for n := range 1 + s.random.IntN(3) {
			id := fmt.Sprint(i, "-", n)
			group[id] = video
			fmt.Fprintf(&questions, `{"id":%q,"video":%q,"question":"What happens in part %s?"}`+"\n", id, video, id)
		}
	}
	return os.WriteFile(filepath.Join(s.dir, "questions.jsonl"), questions.Bytes(), 0o644)
}
