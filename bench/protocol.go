package bench

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"framewise/media"
	"framewise/models"
	"framewise/score"
)

// Settings are a run's, by name. A setting's flag has its name, with dashes.
type Settings = map[string]string

// A benchmark is one published protocol. Only load and metrics are always set.
type benchmark struct {
	name  string
	files []string // the names of its annotation file, the usual one first
	// options are the settings that only some benchmarks have, each with its values, the default first.
	options map[string][]string
	// published holds the settings that the authors fix, and defaults those that they leave open or that we change.
	published, defaults Settings
	// prepare checks the options, and changes what depends on them.
	prepare    func(*Protocol) error
	needsAudio bool
	// soundBeside names the file that may hold a video's sound in its place.
	soundBeside func(video string) string
	// asking and scoring are the departures that no setting shows.
	asking, scoring []string

	load func(p *Protocol, path string, add func(Item) error) error
	// subtitle places cues among the frames or in the prompt's text. Without it the text gets them all.
	subtitle         func(cues []media.Cue, clip *media.Clip) (parts []models.Part, text string)
	someLackSubtitle bool

	official *score.Parser
	rubric   func(*Protocol, *Item) *score.Rubric // nil for an item that is not judged
	metrics  []Metric
	// measure notes the values of one group of items. Without it each item gets its task's metrics.
	measure func(p *Protocol, group []Outcome, note noter)

	// importRow reads the nth row of the authors' output format, and export writes that format.
	importRow func(n int, object []byte, to *importer) error
	export    func(*Protocol, []Outcome) []File
}

var benchmarks = []*benchmark{vrbench, omniCompass, videoMME, longVideoBench, charadesSTA, vStar, dailyOmni, omniVideoBench}

// Names lists the built-in benchmarks.
func Names() (names []string) {
	for _, b := range benchmarks {
		names = append(names, b.name)
	}
	return names
}

// Protocol is a benchmark with its options chosen.
type Protocol struct {
	benchmark
	// Settings are its own and, once a run has resolved them, the run's.
	Settings Settings
	// Official makes the benchmark's own parser the main one.
	Official bool
	// Notes are what loading has to tell the user.
	Notes []string
}

// benchmarkSetting is empty for a question file.
const benchmarkSetting = "benchmark"

// Choose takes a built-in benchmark or, with no name, question files. Options that are empty get their defaults.
func Choose(name string, options Settings) (*Protocol, error) {
	b := questionFile
	if index := slices.Index(Names(), name); index >= 0 {
		b = benchmarks[index]
	} else if name != "" {
		return nil, fmt.Errorf("unknown benchmark %q: choose from %s", name, strings.Join(Names(), ", "))
	}
	p := &Protocol{benchmark: *b, Settings: Settings{benchmarkSetting: name}}
	for _, option := range slices.Sorted(maps.Keys(options)) {
		values, flag := b.options[option], "--"+strings.ReplaceAll(option, "_", "-")
		index := slices.IndexFunc(values, func(value string) bool { return strings.EqualFold(value, options[option]) })
		switch {
		case options[option] == "":
		case values == nil && option == "subtitles" && strings.EqualFold(options[option], "off"): // the baseline for transcripts
		case values == nil:
			return nil, fmt.Errorf("%s does not apply to %s", flag, cmp.Or(name, "a question file"))
		case index < 0:
			return nil, fmt.Errorf("%s takes one of: %s", flag, strings.Join(values, " "))
		default:
			p.Settings[option] = values[index]
		}
	}
	for option, values := range b.options {
		p.Settings[option] = cmp.Or(p.Settings[option], values[0])
	}
	if b.prepare == nil {
		return p, nil
	}
	return p, b.prepare(p)
}

// Reopen returns the protocol of a run that was made with the settings.
func Reopen(settings Settings) (*Protocol, error) {
	p, err := Choose(settings[benchmarkSetting], nil)
	if err != nil {
		return nil, err
	}
	options := Settings{}
	for option := range p.options {
		options[option] = settings[option]
	}
	if p, err = Choose(p.name, options); err != nil {
		return nil, err
	}
	maps.Copy(p.Settings, settings)
	return p, nil
}

// Default is the protocol's value for a setting that the user left alone, or empty if it has none.
func (p *Protocol) Default(setting string) string {
	return cmp.Or(p.defaults[setting], p.published[setting])
}

// ChooseParser takes careful or official, and nothing for the protocol's own choice.
func (p *Protocol) ChooseParser(name string) error {
	if name == "official" && p.official == nil {
		return fmt.Errorf("%s has no official parser", cmp.Or(p.name, "a question file"))
	}
	p.Official = name == "official" || name == "" && p.Official
	return nil
}

// HasOfficialParser reports whether replies are read in two ways.
func (p *Protocol) HasOfficialParser() bool { return p.official != nil }

// ExcusesRefusals reports whether a refusal is left out of the metrics, where others count it as wrong.
func (p *Protocol) ExcusesRefusals() bool { return p.name == omniCompass.name }

// Admit refuses a model that the settings do not suit.
func (p *Protocol) Admit(model models.Info) error {
	switch {
	case p.needsAudio && p.Settings["audio"] == "on" && !model.Hears:
		return fmt.Errorf("the questions of %s need the sound, and this model cannot hear: --subtitles DIR gives it what `framewise transcribe` wrote there, "+
			"and --video-only asks them with neither. Both label the score", p.name)
	case p.Settings["audio"] == "on" && !model.Hears:
		return errors.New("--audio on: this model cannot hear")
	case p.Settings["answer"] == likelihood && !model.Weighs:
		return errors.New("--answer likelihood needs a local model that answers without reasoning first")
	}
	return nil
}

// Check refuses settings that contradict each other.
func (p *Protocol) Check(items []Item) error {
	switch {
	case p.name == longVideoBench.name && p.Settings["subtitles"] == "on" && p.Settings["frames_as"] == string(models.AsVideo):
		return errors.New("subtitles can stand between frames only with --frames-as images: use that, or --subtitles off")
	case p.Settings["answer"] == likelihood && !slices.ContainsFunc(items, func(item Item) bool { return item.Task == Choice }):
		return errors.New("--answer likelihood needs multiple-choice questions")
	}
	return nil
}

// Title names a built-in benchmark with its options.
func (p *Protocol) Title() string {
	title := p.name
	for _, option := range slices.Sorted(maps.Keys(p.options)) {
		if option != "video_only" && p.name != "" {
			title += ", " + option + " " + p.Settings[option]
		}
	}
	for _, label := range [][2]string{{"video_only", "VIDEO ONLY"}, {"transcripts", "WITH TRANSCRIPTS"}, {"descriptions", "WITH DESCRIPTIONS"}} {
		if value := p.Settings[label[0]]; value != "" && value != "off" {
			title += ", " + label[1]
		}
	}
	return strings.TrimPrefix(title, ", ")
}

// Departures lists how the run differs from the published protocol.
func (p *Protocol) Departures() (lines []string) {
	if p.name == "" {
		return nil
	}
	s := p.Settings
	say := func(applies bool, format string, args ...any) {
		if applies {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	asked := s["frames"] != ""
	say(!asked, "The replies were made elsewhere, so only their scoring is covered here.")
	if asked {
		say(s["video_only"] == "on", "The model got no sound, which the questions need: this score is not comparable with published ones.")
		say(s["transcripts"] != "", "The model got a transcript of the speech, from the folder %s.", s["transcripts"])
		say(s["descriptions"] != "", "The model got a description of the video, from the folder %s.", s["descriptions"])
		say(p.LacksSound() && s["video_only"] != "on", "The model got text in place of the sound that the questions need: this score is not comparable with those of models that hear.")
		say(!p.needsAudio && s["audio"] == "on", "The model got the sound, which the protocol does not give.")
		say(s["max_audio"] != "", "Sound after the first %s seconds was cut off.", s["max_audio"])
		say(s["timestamps"] != "", "Frame times were given as --timestamps %s.", s["timestamps"])
		say(p.numbersFrames(), "Spans were asked for in frame numbers, which the authors' scorer would take for seconds.")
		say(s["frames"] == "0" && s["summary"] == "on", "The model got no frames, but the summary is on, and it tells the plot with times: this is not a blind run.")
		say(s["frames"] == "0" && s["summary"] != "on", "The model got no frames.")
		say(s["limit"] != "", "--limit %s leaves out the other videos.", s["limit"])
		say(s["answer"] == likelihood, "The answer is the most probable letter, not a generated reply.")
		for _, name := range slices.Sorted(maps.Keys(p.published)) {
			moot := s["frames"] == "0" && slices.Contains([]string{"frames", "fps", "sampling", "frame_size", "frames_as"}, name)
			say(s[name] != p.published[name] && !moot, "%s is %s; the authors use %s.", name, cmp.Or(s[name], "unset"), p.published[name])
		}
		say(s["frames"] != "0" && s["frame_size"] != "", "Frames are resized once, to the size that the model makes of frame_size %s. "+
			"One with a fixed input, such as SmolVLM2 or InternVL, gets that size straight from the source, and so may see more detail.", s["frame_size"])
		say(s["prompts"] == builtIn, "The prompts follow the authors' order, in other words; --prompt takes theirs.")
		say(s["prompts"] != builtIn, "The prompts are those given with --prompt.")
		lines = append(lines, p.asking...)
	}
	say(p.official != nil && !p.Official, "Replies are read by Framewise's careful rules; the official column has the authors' reading.")
	return append(lines, p.scoring...)
}
