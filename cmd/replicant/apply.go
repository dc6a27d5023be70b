package main

import "github.com/spf13/cobra"

func applyCommand() *cobra.Command { return &cobra.Command{Use: "apply", Hidden: true} }
