package openai

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"framewise/media"
	"framewise/models"
)

func hasSound(request models.Request) bool {
	return slices.ContainsFunc(request.Parts, func(p models.Part) bool { return p.Sound != nil })
}

// soundPart is a sound as JSON.
func soundPart(sound *media.Sound) []byte {
	part := []byte(`{"type":"input_audio","input_audio":{"format":"wav","data":"`)
	return append(base64.StdEncoding.AppendEncode(part, encodeWAV(sound)), `"}}`...)
}

// encodeWAV writes 16-bit PCM.
func encodeWAV(sound *media.Sound) []byte {
	const headerSize, formatSize, pcm, channels, sampleSize = 44, 16, 1, 1, 2
	size := uint32(sampleSize * len(sound.Samples))
	file := make([]byte, 0, headerSize+size)
	for _, field := range []any{
		[]byte("RIFF"), headerSize - 8 + size, []byte("WAVEfmt "), uint32(formatSize), []uint16{pcm, channels},
		[]uint32{media.SampleRate, media.SampleRate * sampleSize}, []uint16{sampleSize, 8 * sampleSize}, []byte("data"), size,
	} {
		file, _ = binary.Append(file, binary.LittleEndian, field) // all have a fixed size
	}
	for _, sample := range sound.Samples {
		level := min(max(math.Round(float64(sample)*(1<<15)), math.MinInt16), math.MaxInt16)
		file = binary.LittleEndian.AppendUint16(file, uint16(int16(level)))
	}
	return file
}

// deafHost is documented to drop sound without an error, which would pass for a model that heard it.
const deafHost = "api.anthropic.com"

const (
	deafAdvice  = "This model or server takes no sound: run it with --video-only or --audio off."
	soundAdvice = "The request has sound. If that is too long, cut it with --max-audio; if the model cannot hear, use --video-only or --audio off."
)

var errDropsSound = advisedError{errors.New("this provider drops sound from requests"), deafAdvice}

// refusesSound matches what OpenAI, vLLM, llama.cpp, OpenRouter and DeepSeek say, under several statuses.
var refusesSound = regexp.MustCompile(`text or image_url|audio\(s\) may be provided|vllm\[audio\]|` +
	`audio.{0,20} (not |un)(support|enabled)|support.{0,10}[ _]audio|(unknown|invalid) (variant|value|part type).{0,4}input_audio`)

// withSoundAdvice reads a reply again, knowing that its request had sound.
func withSoundAdvice(r reply) reply {
	switch {
	case r.Err == nil:
	case refusesSound.MatchString(strings.ToLower(fmt.Sprintf("%.240s", r.Err))):
		return fault(fatal, advisedError{r.Err, deafAdvice})
	case r.verdict == rejected:
		r.Err = advisedError{r.Err, soundAdvice}
	}
	return r
}
