package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"framewise/bench"
)

// benchFlags choose a benchmark's files and options. An empty one leaves the choice to the benchmark.
type benchFlags struct {
	Data      string   `placeholder:"PATH" help:"A built-in benchmark's folder as published, or its annotation file."`
	Protocol  string   `placeholder:"article|release" help:"vrbench: follow the authors' article (default), or their released scripts."`
	Summary   string   `placeholder:"on|off" help:"vrbench: give the model the video's summary (default: on)."`
	Track     string   `placeholder:"VL|AV" help:"omnicompass: the track (default: VL)."`
	Tasks     []string `placeholder:"TG,SG,QA" help:"omnicompass: only these tasks."`
	Setting   string   `placeholder:"text|text_image" help:"omnicompass: only this setting (default: both)."`
	Subtitles string   `placeholder:"on|off|DIR" help:"Give the model the benchmark's subtitles (default: on, but off for video-mme), or in their place the transcripts in a folder."`
	VideoOnly bool     `help:"Ask questions that need the sound without it. The score is labelled."`
	Parser    string   `placeholder:"careful|official" enum:",careful,official" default:"" help:"Which reading of the replies is the main one (default: careful, but official under --protocol release)."`
	Prompt    string   `placeholder:"PATH" help:"A prompt template, or a folder of them, in place of the built-in wording."`
}

// transcripts is the path that --subtitles names, if it names one.
func (f *benchFlags) transcripts() string {
	if strings.EqualFold(f.Subtitles, "on") || strings.EqualFold(f.Subtitles, "off") {
		return ""
	}
	return f.Subtitles
}

func (f *benchFlags) options() bench.Settings {
	tasks := strings.Split(strings.ToLower(strings.Join(f.Tasks, ",")), ",")
	slices.Sort(tasks)
	return bench.Settings{
		"protocol": f.Protocol, "summary": f.Summary, "track": f.Track, "tasks": strings.Join(slices.Compact(tasks), ","), "setting": f.Setting,
		"subtitles": f.Subtitles, "video_only": map[bool]string{true: "on"}[f.VideoOnly],
	}
}

// choose takes a benchmark's name or a question file, and also returns the path of the data.
func (f *benchFlags) choose(argument string) (protocol *bench.Protocol, data string, err error) {
	name, data := "", argument
	info, missing := os.Stat(argument)
	switch {
	case f.Data != "":
		name, data = strings.ToLower(argument), f.Data
	case slices.Contains(bench.Names(), strings.ToLower(argument)) && (missing != nil || info.IsDir()):
		return nil, "", usageErrorf("%s needs --data, the folder that its authors publish", argument)
	case missing != nil:
		return nil, "", fmt.Errorf("%s is neither a question file nor one of %s", argument, strings.Join(bench.Names(), ", "))
	case info.IsDir():
		return nil, "", usageErrorf("%s is a folder, not a question file", argument)
	}
	options := f.options()
	if path := f.transcripts(); path != "" {
		if _, err := os.Stat(path); err != nil {
			return nil, "", usageErrorf("--subtitles takes on, off, or a folder of transcripts: %w", err)
		}
		options["subtitles"] = ""
	}
	if protocol, err = bench.Choose(name, options); err == nil {
		err = protocol.ChooseParser(f.Parser)
	}
	if err != nil {
		return nil, "", usageErrorf("%w", err)
	}
	return protocol, data, nil
}

func (a *app) passNotes(protocol *bench.Protocol) {
	for _, note := range protocol.Notes {
		a.note(note)
	}
	protocol.Notes = nil
}
