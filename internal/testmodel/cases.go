package testmodel

import (
	"fmt"
	"slices"
	"time"

	"framewise/media"
	"framewise/models"
)

type caseRecipe struct {
	ID      string
	Tokens  int
	Options struct {
		models.Options
		models.Framing
	}
	Parts []struct {
		Text, Clip string
		Image      *[2]int
	}
}

type clipRecipe struct {
	Frames, Milliseconds int
	Source               [2]int
}

// Case is a request whose answer was recorded from transformers.
type Case struct {
	models.Request
	// Options are those to load the checkpoint with. Most cases have none.
	Options models.Options
}

// Cases returns the cases of a small checkpoint. Their frames have the size that transformers chose.
// Cases on one clip share its pictures, and so a prefix.
func Cases(checkpoint string) (cases []Case) {
	r, clips := recipeOf(checkpoint), map[string]*media.Clip{}
	for _, c := range recipes().Cases {
		if !slices.Contains(r.Cases, c.ID) {
			continue
		}
		request := models.Request{ID: c.ID, Generation: models.Generation{MaxTokens: c.Tokens}}
		for _, p := range c.Parts {
			part := models.Part{Text: p.Text}
			if p.Image != nil {
				part.Image = Picture("still", sizeOf(*p.Image))
			}
			if key := fmt.Sprint(p.Clip, r.Frames[c.ID]); p.Clip != "" {
				if clips[key] == nil {
					clips[key] = Clip(p.Clip, sizeOf(r.Frames[c.ID]))
				}
				part.Clip, part.Framing = clips[key], c.Options.Framing
			}
			request.Parts = append(request.Parts, part)
		}
		cases = append(cases, Case{request, c.Options.Options})
	}
	return cases
}

// Requests returns those of a small checkpoint's Cases that need no option. They can go in one batch.
func Requests(checkpoint string) (requests []models.Request) {
	for _, c := range Cases(checkpoint) {
		if c.Options == (models.Options{}) {
			requests = append(requests, c.Request)
		}
	}
	return requests
}

// Clip returns a clip of recipes.json, with frames of the given size at the centres of equal spans.
func Clip(name string, size media.Size) *media.Clip {
	r := recipes().Clips[name]
	clip := &media.Clip{Duration: time.Duration(r.Milliseconds) * time.Millisecond, Asked: r.Frames, Source: sizeOf(r.Source)}
	for i := range r.Frames {
		at := time.Duration((2*i+1)*r.Milliseconds/(2*r.Frames)) * time.Millisecond
		clip.Frames = append(clip.Frames, media.Frame{Picture: Picture(fmt.Sprint(name, " ", i), size), Wanted: at, Time: at})
	}
	return clip
}

// Picture returns coloured squares with some grain, which depend on the name and the size alone.
func Picture(name string, size media.Size) *media.Picture {
	const side = 20
	columns := size.Width/side + 1
	squares, rgb := Noise(name, (size.Height/side+1)*columns*3), Noise(name+" grain", size.Width*size.Height*3)
	for i := range rgb {
		x, y := i/3%size.Width, i/3/size.Width
		rgb[i] = squares[(y/side*columns+x/side)*3+i%3]/4*3 + rgb[i]/4
	}
	return &media.Picture{Size: size, RGB: rgb}
}

func sizeOf(sides [2]int) media.Size { return media.Size{Width: sides[0], Height: sides[1]} }
