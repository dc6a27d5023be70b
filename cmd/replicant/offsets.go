package main

import "github.com/spf13/cobra"

func offsetsCommand() *cobra.Command { return &cobra.Command{Use: "offsets", Hidden: true} }
