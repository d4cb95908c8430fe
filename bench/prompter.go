package bench

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"framewise/internal/fspath"
	"framewise/media"
	"framewise/models"
	"framewise/score"
)

var grid = [2]int{score.Grid, score.Grid}

// Prompter finds a run's files and writes its requests. It is safe for concurrent use.
type Prompter struct {
	*Protocol
	templates    Templates
	videos, data folder
	retellings   []retelling
}

// NewPrompter looks for files in or beside what Load was given, and for videos in their own folder if one is named.
func (p *Protocol) NewPrompter(templates Templates, data, videos string) *Prompter {
	if !fspath.IsFolder(data) {
		data = filepath.Dir(data)
	}
	w := &Prompter{Protocol: p, templates: templates, data: newFolder(data, p.name != "")}
	if w.videos = w.data; videos != "" {
		w.videos = newFolder(videos, p.name != "")
	}
	return w
}

// VideoDir is where video paths start from.
func (w *Prompter) VideoDir() string { return w.videos.root }

// FindVideo returns the path of an item's video.
func (w *Prompter) FindVideo(name string) (string, error) { return w.videos.find(name) }

// find looks for an image or subtitles beside the questions, and then beside the videos.
func (w *Prompter) find(name string) (string, error) {
	path, err := w.data.find(name)
	if _, missing := os.Stat(path); missing != nil {
		other, _ := w.videos.find(name)
		if _, missing := os.Stat(other); missing == nil {
			return other, nil
		}
	}
	return path, err
}

// CheckSubtitles refuses a run that is to have subtitles and would get none, since it would be mislabelled.
func (w *Prompter) CheckSubtitles(items []Item) error {
	if w.Settings["subtitles"] != "on" {
		return nil
	}
	for i := range items {
		name := w.templateOf(&items[i])
		if items[i].Subtitles != "" && w.name != longVideoBench.name && !strings.Contains(w.templates[name], "{subtitles}") {
			return fmt.Errorf("the prompt %s has no {subtitles}: add it, or use --subtitles off", name)
		}
	}
	if extension := filepath.Ext(items[0].Subtitles); w.someLackSubtitle && !w.data.has(extension) && !w.videos.has(extension) {
		return fmt.Errorf("%s has none of the subtitles, such as %s: unpack them there, or use --subtitles off", w.data.root, items[0].Subtitles)
	}
	return nil
}

// AttachedBytes is the size of the files beside the video that an item's request is made from.
func (w *Prompter) AttachedBytes(item *Item) (total int64) {
	var paths []string
	for _, name := range []string{item.Image, w.subtitlesOf(item)} {
		if name != "" {
			path, _ := w.find(name) // writing the request reports a file that is missing
			paths = append(paths, path)
		}
	}
	for _, r := range w.retellings {
		paths = append(paths, r.files[item.Video].path)
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			total += info.Size()
		}
	}
	return total
}

// Attaches reports whether an item's request is made from any file beside its video.
func (w *Prompter) Attaches(item *Item) bool {
	return item.Image != "" || w.subtitlesOf(item) != "" || w.retellings != nil
}

func (w *Prompter) subtitlesOf(item *Item) string {
	if w.Settings["subtitles"] != "on" {
		return ""
	}
	return item.Subtitles
}

// Request is what a model is asked for an item, or why it cannot be.
type Request struct {
	models.Request
	// BoxSpace is the frames' width and height, if boxes are asked for in their pixels.
	BoxSpace [2]int
	// Shared are those of its texts that all the video's requests have.
	Shared []string
	Err    error
}

// Attachments holds the files that one video's requests are made from, so that each is read once and an
// image is one picture to the model. Its zero value is ready to use.
type Attachments struct {
	images map[string]*media.Picture
	cues   map[string][]media.Cue
	texts  map[string]string
}

func once[T any](held *map[string]T, name string, read func(string) (T, error)) (value T, err error) {
	if value, ok := (*held)[name]; ok {
		return value, nil
	}
	if *held == nil {
		*held = map[string]T{}
	}
	if value, err = read(name); err == nil {
		(*held)[name] = value
	}
	return value, err
}

// Request writes an item's. The scene has the video's clip and sound, if the model is to have them.
func (w *Prompter) Request(item *Item, scene models.Part, model models.Info, files *Attachments) (r Request) {
	r.ID = item.ID
	var space [2]int
	if boxes := w.Settings["boxes"]; scene.Clip != nil && len(scene.Clip.Frames) > 0 && (boxes == "pixels" || boxes == "model" && model.PixelBoxes) {
		space = [2]int{scene.Clip.Frames[0].Width, scene.Clip.Frames[0].Height}
	}
	if item.Task == Spatial {
		r.BoxSpace = space
	}
	values := w.values(item, scene.Clip, space)
	if r.Parts, values["{subtitles}"], r.Err = w.stage(item, scene, files); r.Err != nil {
		return r
	}
	for _, told := range w.retellings {
		file := told.files[item.Video]
		text, err := once(&files.texts, file.path, func(path string) (string, error) {
			text, err := told.read(path)
			return told.heading + text + "\n\n", err
		})
		r.Parts, r.Shared, r.Err = append(r.Parts, models.Part{Text: text}), append(r.Shared, text), cmp.Or(r.Err, file.err, err)
	}
	if item.Image != "" {
		image, err := once(&files.images, item.Image, w.image)
		r.Parts, r.Err = append(r.Parts, models.Part{Image: image}), cmp.Or(r.Err, err)
	}
	r.Parts = append(r.Parts, models.Part{Text: fill(w.templates[w.templateOf(item)], values)})
	if item.Task == Choice && w.Settings["answer"] == likelihood {
		for option := range item.Options {
			r.Choices = append(r.Choices, score.Letter(option))
		}
	}
	return r
}

// stage returns the scene's parts with any subtitles that stand among them, and those that are for the prompt.
func (w *Prompter) stage(item *Item, scene models.Part, files *Attachments) (parts []models.Part, subtitles string, err error) {
	if scene.Clip != nil {
		parts = []models.Part{{Clip: scene.Clip}}
	}
	if w.subtitlesOf(item) != "" {
		cues, err := once(&files.cues, item.Subtitles, func(string) ([]media.Cue, error) { return w.cues(item) })
		if err != nil {
			return nil, "", err
		}
		parts, subtitles = w.place(cues, item, scene.Clip)
	}
	for i := range parts {
		parts[i].Framing = scene.Framing
	}
	if len(parts) == 1 && parts[0].Clip != nil {
		parts[0].Sound = scene.Sound
	} else if scene.Sound != nil {
		parts = append(parts, models.Part{Sound: scene.Sound})
	}
	return parts, subtitles, nil
}

func (w *Prompter) image(name string) (*media.Picture, error) {
	path, err := w.find(name)
	if err != nil {
		return nil, err
	}
	return media.LoadImage(path)
}

func (w *Prompter) cues(item *Item) ([]media.Cue, error) {
	path, err := w.find(item.Subtitles)
	if errors.Is(err, fs.ErrNotExist) && w.someLackSubtitle {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	cues, _, err := readCues(path, item.Duration)
	return cues, err
}

func (w *Prompter) place(cues []media.Cue, item *Item, clip *media.Clip) (parts []models.Part, text string) {
	cues = slices.Clone(cues)
	for i := range cues {
		cues[i].Start, cues[i].End = cues[i].Start-seconds(item.SubtitleStart), cues[i].End-seconds(item.SubtitleStart)
	}
	switch {
	case w.subtitle == nil:
		return allCues(cues, clip)
	case clip == nil: // the benchmarks choose cues by the frames
		return nil, ""
	}
	return w.subtitle(cues, clip)
}

// decimal writes a number with no more than the places given.
func decimal(value float64, places int) string {
	scale := math.Pow10(places)
	return strconv.FormatFloat(math.Round(value*scale)/scale, 'f', -1, 64)
}

func (w *Prompter) values(item *Item, clip *media.Clip, space [2]int) map[string]string {
	space = cmp.Or(space, grid)
	values := map[string]string{"{question}": item.Question, "{width}": strconv.Itoa(space[0]), "{height}": strconv.Itoa(space[1])}
	label, duration := ". ", item.Duration
	if w.name == vrbench.name {
		label = ": "
	}
	if clip != nil {
		values["{frames}"], duration = strconv.Itoa(len(clip.Frames)), cmp.Or(duration, clip.Duration.Seconds())
	}
	if duration > 0 {
		values["{duration}"] = decimal(duration, 1)
	}
	if w.Settings["summary"] == "on" {
		values["{summary}"] = item.Summary
	}
	if item.Task == Spatial { // elsewhere the span is the answer
		values["{start}"], values["{end}"] = decimal(item.Span[0], 6), decimal(item.Span[1], 6)
	}
	var times, boxes []string
	for i, second := range item.BoxTimes {
		b := item.Boxes[i].Scaled(grid, space)
		times, boxes = append(times, decimal(second, 6)), append(boxes, fmt.Sprintf("[%.0f, %.0f, %.0f, %.0f]", b[0], b[1], b[2], b[3]))
	}
	values["{options}"], values["{count}"] = strings.Join(lettered(item.Options, label), "\n"), strconv.Itoa(len(boxes))
	if item.Task == Spatial {
		values["{times}"] = strings.Join(times, ", ")
	} else {
		values["{boxes}"] = strings.Join(boxes, ", ")
	}
	return values
}

// judgeSummary is how many characters of a summary a judge gets.
const judgeSummary = 10000

// JudgePrompt asks for the marks of an item's rubric on the text of a reply.
func (p *Protocol) JudgePrompt(templates Templates, item *Item, reply string) string {
	steps := make([]string, len(item.Steps))
	for i, step := range item.Steps {
		steps[i] = fmt.Sprintf("<Step %d> %s", i+1, step)
	}
	return fill(templates[p.Rubric(item).Name], map[string]string{
		"{question}": item.Question, "{response}": reply, "{answer}": cmp.Or(item.Reference, item.Answer),
		"{steps}": strings.Join(steps, "\n"), "{summary}": fmt.Sprintf("%.*s", judgeSummary, item.Summary),
	})
}
