package bench

import (
	"fmt"
	"os"
	"path/filepath"

	"framewise/media"
)

// Transcripts are the cue files of some videos.
type Transcripts struct{ files map[string]found }

// FindTranscripts matches videos to the files in a folder as a run does, or one video to one file.
func FindTranscripts(root string, videos []string) (t Transcripts, err error) {
	if _, err := os.Stat(root); err != nil {
		return t, err
	}
	if !isFolder(root) {
		if len(videos) > 1 {
			return t, fmt.Errorf("%s cannot serve %d videos: give a folder with a file for each", root, len(videos))
		}
		return Transcripts{map[string]found{videos[0]: {path: root}}}, nil
	}
	paths := map[string]string{}
	for _, video := range videos {
		if paths[video], err = filepath.Abs(video); err != nil {
			return t, err
		}
	}
	return Transcripts{matchFiles(root, []string{".srt", ".vtt", ".json"}, paths)}, nil
}

// Missing says why a video has no file, if it has none.
func (t Transcripts) Missing(video string) error { return t.files[video].err }

// Cues reads the file of a video that has one.
func (t Transcripts) Cues(video string) ([]media.Cue, error) { return readCues(t.files[video].path, 0) }
