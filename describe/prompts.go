package describe

import _ "embed"

// In a summary's prompt, {notes} stands for the timed lines to summarise.
var (
	//go:embed prompts/caption.txt
	captionPrompt string
	//go:embed prompts/segment.txt
	segmentPrompt string
	//go:embed prompts/chapter.txt
	chapterPrompt string
	//go:embed prompts/film.txt
	filmPrompt string
)
