package main

import (
	"cmp"
	"fmt"
	"strings"

	"framewise/media"
	"framewise/models"
	"framewise/report"
	"framewise/sampler"
)

type askCmd struct {
	Video    string `arg:"" help:"A video file."`
	Question string `arg:"" help:"Given to the model after the frames, with nothing added."`
	JSON     bool   `help:"Print one JSON object at the end, in place of streaming."`
	modelFlags
	frameFlags
}

func (c *askCmd) Run(app *app) error {
	if err := cmp.Or(c.checkModelFlags(), c.checkFrameFlags()); err != nil {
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
	var clip *media.Clip
	if spec := c.spec(); spec.Frames > 0 {
		spec.Format = func(source media.Size, count int) (media.Format, error) {
			return model.FrameFormat(source, count, c.framing())
		}
		if clip, err = sampler.One(app.ctx, frames, c.Video, spec); err != nil {
			return err
		}
	}
	return c.answer(app, model, clip)
}

func (c *askCmd) answer(app *app, model models.Model, clip *media.Clip) error {
	request := models.Request{ID: "ask", Parts: []models.Part{{Clip: clip, Framing: c.framing()}, {Text: c.Question}}, Generation: c.generation()}
	if clip == nil {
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
