package main

import "errors"

type compareCmd struct{}

func (*compareCmd) Run(*app) error { return errors.ErrUnsupported }
