package main

import (
	"context"

	"github.com/replicant-cdc/replicant/internal/config"
	"github.com/replicant-cdc/replicant/internal/pipeline"
)

// takeOver settles where a stream without a checkpoint begins, before its source is made.
func takeOver(_ context.Context, _ *config.Config, _ pipeline.Sink) error { return nil }
