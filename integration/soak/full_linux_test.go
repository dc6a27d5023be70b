//go:build soak

package soak

import "time"

// defaultPlan is that of 'make soak'.
var defaultPlan = plan{faults: 1000, limit: 45 * time.Minute, outageEvery: 45 * time.Second, thorough: true}
