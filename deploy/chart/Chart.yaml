apiVersion: v2
name: berth
description: A scheduler for batch jobs on GPUs, which runs beside the default one.
type: application
version: 0.1.0
appVersion: 0.1.0
