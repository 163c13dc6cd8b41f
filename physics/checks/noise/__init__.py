"""Too much at the smallest scales, or too little."""
