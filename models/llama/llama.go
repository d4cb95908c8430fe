package llama

import (
	"cmp"
	"fmt"

	"framewise/models/hf"
	"framewise/models/local"
	"framewise/models/nn"
)

func init() {
	for _, modelType := range []string{"llama", "qwen2", "qwen3"} {
		local.Register(modelType, describe)
	}
}

func describe(checkpoint *hf.Checkpoint) (local.Architecture, error) {
	var c Config
	if err := checkpoint.ReadJSON("config.json", &c); err != nil {
		return local.Architecture{}, err
	}
	decoder, err := c.Decoder(c.ModelType)
	return local.Architecture{Decoder: decoder}, err
}

// Decoder describes a text model of the given model_type: llama, qwen2 or qwen3.
func (c Config) Decoder(modelType string) (nn.Decoder, error) {
	if modelType == "qwen3" {
		c.HeadDim = cmp.Or(c.HeadDim, 128)
	}
	d, err := c.decoder()
	switch modelType {
	case "llama":
	case "qwen2":
		d.QKVBias, d.OutBias = true, false
	case "qwen3":
		d.QKNorm = true
	default:
		err = fmt.Errorf("config.json: a language model of model_type %q is not supported", modelType)
	}
	return d, err
}
