package bench

import (
	"framewise/media"
)

var transcriptExtensions = []string{".srt", ".vtt", ".json"}

// Transcripts are the cue files of some videos.
type Transcripts struct{ files map[string]found }

// FindTranscripts matches videos to the files in a folder as a run does, or one video to one file.
func FindTranscripts(root string, videos []string) (t Transcripts, err error) {
	paths := map[string]string{}
	for _, video := range videos {
		paths[video] = video
	}
	t.files, err = findCompanions(root, transcriptExtensions, paths)
	return t, err
}

// Missing says why a video has no file, if it has none.
func (t Transcripts) Missing(video string) error { return t.files[video].err }

// Cues reads the file of a video that has one.
func (t Transcripts) Cues(video string) ([]media.Cue, error) {
	cues, _, err := ReadTranscript(t.files[video].path)
	return cues, err
}
