//go:build !soak

package soak

import "time"

// defaultPlan is the slice that runs with all other tests. With its servers' start and its last checks it takes a minute.
var defaultPlan = plan{faults: 20, least: 45 * time.Second, limit: 6 * time.Minute, outageEvery: 8 * time.Second}
