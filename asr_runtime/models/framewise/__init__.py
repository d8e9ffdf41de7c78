"""What transducers and CTC models share, since both write their tokens frame by frame."""
