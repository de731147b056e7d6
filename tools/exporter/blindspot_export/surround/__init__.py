"""What TPVFormer and BEVFormer share: the backbone, the way queries read six cameras, checkpoints and options."""
