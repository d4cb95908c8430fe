package graph

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

const (
	irVersion = 11
	opset     = 23
)

// Model is a serialised graph.
type Model struct {
	ONNX            []byte
	Inputs, Outputs []string
}

// Serialise writes the graph as an ONNX ModelProto, which takes each embedded weight from a file of its name.
// The numbers here are those of onnx.proto's fields.
func (g *Graph) Serialise() Model {
	var m Model
	var body message
	for _, n := range g.nodes {
		body.bytes(1, n.proto())
	}
	body.text(2, "framewise")
	for _, c := range g.constants {
		t := c.tensorProto()
		t.bytes(9, c.data)
		body.bytes(5, t)
	}
	embedded := map[string]bool{}
	for _, w := range g.weights {
		if w.Embedded {
			body.bytes(5, g.byName[w.Name].externalProto())
			embedded[w.Name] = true
		}
	}
	for _, v := range g.inputs {
		if !embedded[v.name] {
			body.bytes(11, v.infoProto())
			m.Inputs = append(m.Inputs, v.name)
		}
	}
	for _, v := range g.outputs {
		body.bytes(12, v.infoProto())
		m.Outputs = append(m.Outputs, v.name)
	}

	var model, standard, microsoft message
	standard.number(2, opset)
	microsoft.text(1, strings.TrimSuffix(Microsoft, ":"))
	microsoft.number(2, 1)
	model.number(1, irVersion)
	model.bytes(7, body)
	model.bytes(8, standard)
	model.bytes(8, microsoft)
	m.ONNX = model
	return m
}

func (n node) proto() (m message) {
	for field, values := range [][]*Value{1: n.inputs, 2: n.outputs} {
		for _, v := range values {
			if v == nil {
				v = &Value{}
			}
			m.text(protowire.Number(field), v.name)
		}
	}
	if domain, op, ok := strings.Cut(n.op, ":"); ok {
		m.text(4, op)
		m.text(7, domain)
	} else {
		m.text(4, n.op)
	}
	for _, name := range slices.Sorted(maps.Keys(n.attrs)) {
		m.bytes(5, attributeProto(name, n.attrs[name]))
	}
	return m
}

func attributeProto(name string, value any) (m message) {
	const kind = 20
	m.text(1, name)
	switch v := value.(type) {
	case float32:
		m = protowire.AppendFixed32(protowire.AppendTag(m, 2, protowire.Fixed32Type), math.Float32bits(v))
		m.number(kind, 1)
	case Type:
		return attributeProto(name, int(v))
	case int:
		m.number(3, v)
		m.number(kind, 2)
	case string:
		m.text(4, v)
		m.number(kind, 3)
	case []int:
		for _, n := range v {
			m.number(8, n)
		}
		m.number(kind, 7)
	default:
		panic(fmt.Sprintf("graph: attribute %s is a %T", name, value))
	}
	return m
}

func (v *Value) tensorProto() (m message) {
	for _, d := range v.shape {
		m.number(1, d)
	}
	m.number(2, int(v.typ))
	m.text(8, v.name)
	return m
}

func (v *Value) externalProto() message {
	m := v.tensorProto()
	length := Elements(v.shape) * v.typ.Size()
	for _, pair := range [][2]string{{"location", v.name}, {"length", strconv.Itoa(length)}} {
		var entry message
		entry.text(1, pair[0])
		entry.text(2, pair[1])
		m.bytes(13, entry)
	}
	m.number(14, 1)
	return m
}

func (v *Value) infoProto() (m message) {
	var shape, tensor, typ message
	for _, d := range v.shape {
		var dim message
		if d != Any {
			dim.number(1, d)
		}
		shape.bytes(1, dim)
	}
	tensor.number(1, int(v.typ))
	if v.shape != nil {
		tensor.bytes(2, shape)
	}
	typ.bytes(1, tensor)
	m.text(1, v.name)
	m.bytes(2, typ)
	return m
}

type message []byte

func (m *message) number(field protowire.Number, n int) {
	*m = protowire.AppendVarint(protowire.AppendTag(*m, field, protowire.VarintType), uint64(n))
}

func (m *message) bytes(field protowire.Number, b []byte) {
	*m = protowire.AppendBytes(protowire.AppendTag(*m, field, protowire.BytesType), b)
}

func (m *message) text(field protowire.Number, s string) { m.bytes(field, []byte(s)) }
