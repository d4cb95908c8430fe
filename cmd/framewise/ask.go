package main

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"framewise/bench"
	"framewise/models"
	"framewise/report"
	"framewise/run"
	"framewise/sampler"
)

type askCmd struct {
	Video    string `arg:"" help:"A video file."`
	Question string `arg:"" help:"Given to the model after the frames, with nothing added."`
	JSON     bool   `help:"Print one JSON object at the end, in place of streaming."`
	modelFlags
	frameFlags
	viewFlags
}

// Help is the example.
func (*askCmd) Help() string {
	return "Example:\n\n\tframewise ask talk.mp4 'What happens?' --model HuggingFaceTB/SmolVLM2-256M-Video-Instruct --frames 8"
}

func (c *askCmd) Run(app *app) error {
	if err := cmp.Or(c.checkModelFlags(), c.checkFrameFlags(), c.checkViewFlags()); err != nil {
		return err
	}
	if strings.TrimSpace(c.Question) == "" {
		return usageErrorf("the question is empty")
	}
	frames, stop, err := c.startSampler(app)
	if err != nil {
		return err
	}
	defer stop()
	if c.Frames > 0 { // a wrong path should not cost a download
		if _, err := sampler.One(app.ctx, frames, c.Video, sampler.Spec{}); err != nil {
			return err
		}
	}
	options, err := c.fetch(app)
	if err != nil {
		return err
	}
	model, err := c.load(app.ctx, app, options, c.Frames)
	if err != nil {
		return err
	}
	defer model.Close()
	app.note("Running on " + model.Info().Device + ".")
	scene, err := c.stage(app, frames, model)
	if err != nil {
		return err
	}
	return c.answer(app, model, scene)
}

func (c *askCmd) stage(app *app, frames sampler.Sampler, model models.Model) (scene models.Part, err error) {
	protocol, _ := bench.Choose("", nil) // that of question files
	view, shown := c.view(&c.frameFlags, &c.modelFlags, sizeRule{})
	app.noteUnused(shown)
	maps.Copy(protocol.Settings, c.modelSettings())
	maps.Copy(protocol.Settings, c.frameSettings())
	view.Hearing, err = protocol.ChooseHearing(c.Audio)
	if err := cmp.Or(err, protocol.Admit(model.Info()), view.Admit(model)); err != nil {
		return scene, err
	}
	scenes, _ := run.Stage(app.ctx, frames, model, run.Source{Video: c.Video, Sound: c.Video}, view)
	if whole := scenes[0].WholeSound; whole > 0 {
		app.note(fmt.Sprintf("The model hears the first %v of %.0f seconds.", c.MaxAudio, whole.Seconds()))
	}
	return scenes[0].Part, scenes[0].Err
}

func (c *askCmd) answer(app *app, model models.Model, scene models.Part) error {
	request := models.Request{ID: "ask", Parts: []models.Part{scene, {Text: c.Question}}, Generation: c.generation()}
	if scene.Clip == nil && scene.Sound == nil {
		request.Parts = request.Parts[1:]
	}
	streamed := false
	if !c.JSON {
		request.OnText = func(piece string) {
			if !streamed {
				piece = strings.TrimLeft(piece, " \n")
			}
			streamed = streamed || piece != ""
			fmt.Fprint(app.stdout, report.Printable(piece))
		}
	}
	var response models.Response
	var err error
	for response, err = range model.Generate(app.ctx, []models.Request{request}) {
		err = cmp.Or(err, response.Err)
	}
	if streamed {
		fmt.Fprintln(app.stdout)
	}
	if err != nil {
		return err
	}
	if response.Stop == models.CutOff {
		app.note(fmt.Sprintf("The answer was cut off at %d tokens: see --max-tokens.", response.OutputTokens))
	}
	if response.Stop == models.Refused {
		app.note("The model, or its provider's filter, refused.")
	}
	if !c.JSON {
		return nil
	}
	result := map[string]any{"response": response.Text, "stop": response.Stop, "prompt_tokens": response.PromptTokens, "output_tokens": response.OutputTokens}
	if c.isServed() {
		result["reasoning"], result["served_model"] = response.Reasoning, response.ServedModel
	}
	return app.printJSON(result)
}
