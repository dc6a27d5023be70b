//go:build !soak

package catalog_test

// depth multiplies the random cases. The tag soak raises it.
const depth = 1
