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
		Sound      int // samples
		Labelled   bool
	}
}

type clipRecipe struct {
	Frames, Milliseconds int
	Source               [2]int
	FromZero             bool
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
	r, clips, sounds := recipeOf(checkpoint), map[string]*media.Clip{}, map[int]*media.Sound{}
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
			if p.Labelled {
				part.Label = models.Timestamps{Mode: models.Text}.Labeller(part.Clip)
			}
			if p.Sound > 0 && sounds[p.Sound] == nil {
				sounds[p.Sound] = Sound(p.Sound)
			}
			part.Sound = sounds[p.Sound]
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

// Clip returns a clip of recipes.json, with frames of the given size at the centres of equal spans or at their starts.
func Clip(name string, size media.Size) *media.Clip {
	r := recipes().Clips[name]
	clip := &media.Clip{Duration: time.Duration(r.Milliseconds) * time.Millisecond, Asked: r.Frames, Source: sizeOf(r.Source)}
	for i := range r.Frames {
		at := time.Duration((2*i+1)*r.Milliseconds/(2*r.Frames)) * time.Millisecond
		if r.FromZero {
			at = time.Duration(i*r.Milliseconds/r.Frames) * time.Millisecond
		}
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

// Sound returns a square wave with some hiss, whose pitch and loudness change ten times a second.
func Sound(samples int) *media.Sound {
	const note = media.SampleRate / 10
	notes, sound := Noise("notes", 2*(samples/note+1)), &media.Sound{Samples: make([]float32, samples)}
	for i, hiss := range Noise("hiss", samples) {
		gain, halfPeriod := int(notes[i/note*2]%16), int(notes[i/note*2+1]%60+2)
		sound.Samples[i] = float32(gain*gain*(i/halfPeriod%2*256+int(hiss)-256)) / (1 << 16)
	}
	return sound
}

func sizeOf(sides [2]int) media.Size { return media.Size{Width: sides[0], Height: sides[1]} }
